"""Training and evaluating user models. Unlike scoring, this needs scikit-learn and SciPy."""
