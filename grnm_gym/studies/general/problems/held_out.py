"""The test set of the general modulators: tasks that played no part in making them."""

from grnm_gym.studies.general.problems import held_out_operations as operations
from grnm_gym.studies.general.problems import held_out_puzzles as puzzles
from grnm_gym.studies.general.problems.tabulating import table_task

HELD_OUT = [
    # Sutton and Barto, and bsuite
    table_task("racetrack", puzzles.racetrack, 1000, 200, -7.117576),
    table_task(
        "car rental", operations.car_rental, 200, 100, 4894.964, columns=operations.CARS + 1
    ),
    table_task("recycling robot", puzzles.recycling_robot, 50, 100, 154.3166),
    table_task("maximization bias", puzzles.maximization_bias, 300, 2, 0.0),
    table_task("deep sea", puzzles.deep_sea, 1500, 10, 0.99),
    # Puzzles and games
    table_task("Hanoi", puzzles.hanoi, 150, 500, -15.0),
    table_task("sliding puzzle", puzzles.sliding_puzzle, 1000, 60, 1.0),
    table_task("Nim", puzzles.nim, 3000, 6, 1.0),
    table_task("Pig", puzzles.pig, 1000, 200, -4.098402, columns=puzzles.PIG_GOAL),
    # Operations research
    table_task("sysadmin", operations.sysadmin, 200, 100, 463.144),
    table_task("paging", operations.paging, 1, 20000, -9945.47),
    table_task("battery", operations.battery, 100, 200, 85.04141, columns=operations.PRICES),
    table_task("epidemic", operations.epidemic, 1000, 60, -11.71974, columns=operations.PEOPLE + 1),
    table_task("sailing", operations.sailing, 1000, 200, -21.20176),
]
