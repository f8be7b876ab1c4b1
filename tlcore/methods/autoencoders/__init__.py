"""The autoencoders: TLDA, D-TLDA with its filter, and mSDA."""
