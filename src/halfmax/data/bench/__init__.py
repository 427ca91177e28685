"""From a reader's numbers to what is fitted: layouts, blanks, calibration, controls and initial rates."""
