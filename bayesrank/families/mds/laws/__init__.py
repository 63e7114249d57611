"""How judgements arise from distances."""
