out y
t[i < 2] = i  # A comment.
y = t[1] + 1.5 * -pi
