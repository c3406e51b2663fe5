package remedy
