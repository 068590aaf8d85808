"""Models: how they are trained, stored and evaluated, and what they say of an aggregate."""
