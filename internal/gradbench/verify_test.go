package gradbench

import "github.com/ad/ad/internal/target"

func init() { target.VerifyAll() }
