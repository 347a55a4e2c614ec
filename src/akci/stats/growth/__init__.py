"""Further terms for one question, where the smooth basis misfits."""
