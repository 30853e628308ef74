"""bscp-time: the model of bscp-plus, with nodes that move."""
