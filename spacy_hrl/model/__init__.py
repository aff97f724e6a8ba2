"""Thinc layers: Docs to arrays, encoders, and the wrapper round the agent."""
