"""What a family can do, and the records that pass between the layers."""
