"""What is known of SciPy, scikit-learn and their like. They need no hooks: the sampler sees their calls."""
