//go:build !amd64 || purego

package running

func (f *fused) glideFast(p *stretch, row int) int { return f.glide(p, row) }
