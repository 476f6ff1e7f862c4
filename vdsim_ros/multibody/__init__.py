"""All that runs on MuJoCo."""
