"""Tables and matrices from files, as people save them."""
