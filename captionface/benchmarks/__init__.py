"""The protocols of face recognition, and the calibration of thresholds."""
