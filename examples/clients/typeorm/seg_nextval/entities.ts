import { Column, Entity, PrimaryColumn } from "typeorm";

@Entity("posts")
export class Post {
  @PrimaryColumn("bigint", { default: () => "segseq.seg_nextval('posts')" })
  id!: string;

  @Column("text", { nullable: true })
  title!: string | null;
}
