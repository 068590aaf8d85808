"""Scripts that rebuild the models in the package. They need research data that is not shipped."""
