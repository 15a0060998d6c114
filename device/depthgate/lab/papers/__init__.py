"""The methods of Ratyal et al. (2018 and 2019), their benchmark protocols, and a method for scanner data."""
