package ad

import "github.com/ad/ad/internal/target"

func init() { target.VerifyAll() }
