"""Slurm: the side that submits (`submit`, `submitit_`) and the side that runs (`job`, `stamps`)."""
