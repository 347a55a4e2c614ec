"""Which rows lie close together in Z: walks, strata, groups and nearest neighbours."""
