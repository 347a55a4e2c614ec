"""What two regressions may both have missed, and how to take it out or write it off."""
