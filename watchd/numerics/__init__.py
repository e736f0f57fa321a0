"""Array maths shared by detection and recognition. Imports nothing else of watchd."""
