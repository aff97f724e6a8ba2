"""The agent in plain PyTorch: policies, episodes, rewards and objectives."""
