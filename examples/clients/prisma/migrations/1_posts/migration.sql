CREATE TABLE "posts" (
    "id" BIGSERIAL NOT NULL,
    "title" TEXT,

    CONSTRAINT "posts_pkey" PRIMARY KEY ("id")
);
