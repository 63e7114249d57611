"""The robust test and the major number, from quick fits that assume little."""
