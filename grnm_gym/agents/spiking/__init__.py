"""The spiking, minimal-disturbance agent of Parussel and Cañamero (2007)."""
