"""GRNEAT, which evolves genomes."""
