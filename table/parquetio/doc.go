// Package parquetio reads and writes Parquet, a batch at a time.
//
// It is apart from package tableio because Arrow's Parquet code is large, and
// cannot be linked into a program that also uses that of a later Arrow release.
// Its readers are tableio's, and take the same options.
package parquetio
