"""Reproductions of published papers.

A paper is a module with `MODES`, a dict of settings by name, and `reproduce(study) -> Findings`.
"""

PAPERS = {
    "2015": "grnm_gym.studies.paper_2015",
    "2007": "grnm_gym.studies.paper_2007",
}
