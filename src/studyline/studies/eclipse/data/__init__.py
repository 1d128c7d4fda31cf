"""From rendered or users' images to one checked table of frames. In reading order:

rendering  the simulator
frames     the table, with cameras and keypoints
splits     which frames are trained on, set aside and scored
ingestion  from folders to frames
quality    the rules that labels and images must meet
"""
