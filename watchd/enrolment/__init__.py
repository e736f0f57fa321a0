"""Getting people into the gallery, from photos, videos, cameras and past visits."""
