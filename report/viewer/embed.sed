# Turns text into a C string literal. Scripts are joined into one module, so their imports go.
/^import .*;$/d
/^import /,/;$/d
s/[\\"?]/\\&/g
s/.*/"&\\n"/
