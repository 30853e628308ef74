"""bscp-plus and bscp-fit: full covariances, biases and learned priors."""
