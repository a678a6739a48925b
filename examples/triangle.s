; A TRIPS program written by hand. It adds up the numbers from 1 to 9, and exits with the sum:
;     planum run --target=trips examples/triangle.s; echo $?

.globl main
.bbegin main
    N[0]   movi 9 W[0]
    N[1]   movi 0 W[3]
    N[2]   bro main$loop
    W[0]   write G[4]               ; the next number
    W[3]   write G[3]               ; the sum, where a function leaves its result
.bend

.bbegin main$loop
    R[0]   read G[4] N[0,0] N[1,0]
    R[2]   read G[2] N[5,0]         ; the return address
    R[3]   read G[3] N[0,1]
    N[0]   add W[3]
    N[1]   subi 1 N[2,0]
    N[2]   mov W[0] N[3,0]
    N[3]   tgti 0 N[6,0]
    N[6]   mov N[4,p] N[5,p]
    N[4]   bro_t main$loop
    N[5]   ret_f
    W[0]   write G[4]
    W[3]   write G[3]
.bend
