"""Tables, labels and weights that the scripts of this project computed."""
