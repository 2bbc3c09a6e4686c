"""The pretrained models that Bystander itself uses."""
