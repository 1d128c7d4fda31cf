"""What every study that learns weights shares: one Lightning fit."""
