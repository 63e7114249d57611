"""Checked inputs."""
