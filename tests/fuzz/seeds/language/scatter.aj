in label: u8[N]
in table: bf16[256, C]
out counts: i16[10]
out rows
counts[label[n]] += 1
rows[n, c] = table[label[n] + 1, c]
counts[n < 3] max= 7
