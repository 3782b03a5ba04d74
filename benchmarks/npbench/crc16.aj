# The CRC-16-CCITT of the data, a bit at a time from the lowest, with the two bytes of the result swapped.
in data: u8[N]
out checksum
tmp crc: i32

crc = 0xffff
for n < N {
  crc ^= data[n]
  for bit < 8 { crc = (crc >> 1) ^ where(crc & 1, 0x8408, 0) }
}
checksum = (~crc & 0xff) << 8 | (~crc >> 8) & 0xff
