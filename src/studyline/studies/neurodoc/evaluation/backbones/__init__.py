"""Backbones turn windows into features. All share one linear head and one protocol. In reading order:

contract  what a backbone must be
spectral  band power, and correlation with sinusoids
tangent   covariances in the tangent space
networks  EEGNet and a transformer
registry  finding one, also a user's own
"""
