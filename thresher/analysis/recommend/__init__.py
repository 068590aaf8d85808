"""Recommendation: factors of ratings, the influence of friends, and a blend of them."""
