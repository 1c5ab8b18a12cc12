"""The workers that run cases, and the scheduler that hands them recipes."""
