"""The pose model: detect the craft, crop it, find its keypoints in heatmaps, and solve for the pose."""
