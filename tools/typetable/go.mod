module rollsafe/typetable

go 1.24
