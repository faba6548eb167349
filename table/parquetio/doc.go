// Package parquetio reads and writes Parquet, a batch at a time.
//
// It is apart from package tableio so that only programs that need Parquet link its
// code and codecs. Its readers are tableio's, and take the same options.
package parquetio
