"""From aligned faces to names: describers, the gallery, the decision and the process."""
