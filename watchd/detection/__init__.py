"""The face detector: coarse templates, Mahalanobis matcher, verifier."""
