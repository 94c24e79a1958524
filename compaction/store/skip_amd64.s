#include "go_asm.h"
#include "textflag.h"

// func skipAVX2(firsts, lasts []byte, first, last *probe) int
TEXT ·skipAVX2(SB), NOSPLIT, $0-72
	MOVQ firsts_base+0(FP), SI
	MOVQ lasts_base+24(FP), DI
	MOVQ firsts_len+8(FP), CX
	SUBQ $32, CX                      // CX is where the last block begins

	MOVQ         first+48(FP), AX
	VPBROADCASTQ probe_differ(AX), Y0
	VPBROADCASTQ probe_want(AX), Y1
	MOVQ         last+56(FP), AX
	VPBROADCASTQ probe_differ(AX), Y2
	VPBROADCASTQ probe_want(AX), Y3
	XORQ         AX, AX               // AX is where this block begins

block:
	VPOR      (SI)(AX*1), Y0, Y4
	VPOR      (DI)(AX*1), Y2, Y5
	VPCMPEQB  Y1, Y4, Y4
	VPCMPEQB  Y3, Y5, Y5
	VPAND     Y4, Y5, Y4
	VPMOVMSKB Y4, DX                  // DX has a bit for each place that passes both probes
	TESTL     DX, DX
	JNZ       found
	ADDQ      $32, AX
	CMPQ      AX, CX
	JLE       block

	// Unless all places are tested, the last block overlaps the one before it.
	CMPQ AX, firsts_len+8(FP)
	JEQ  done
	MOVQ CX, AX
	JMP  block

found:
	BSFL DX, DX
	ADDQ DX, AX

done:
	VZEROUPPER
	MOVQ AX, ret+64(FP)
	RET
