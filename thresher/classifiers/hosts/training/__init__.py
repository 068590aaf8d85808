"""Training and evaluating host models. Scoring imports nothing from here, and so needs no scikit-learn."""
