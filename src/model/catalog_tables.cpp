#include "model/catalog_tables.hpp"

// List prices for Linux, without storage, transfer, tax or discounts. docs/renting.md credits their sources.

namespace weir {
namespace {

constexpr std::string_view kAws = R"(
g4ad.2xlarge v520:1 8 32Gi amd64
  us-east-1:0.54117
g4ad.4xlarge v520:1 16 64Gi amd64
  us-east-1:0.867
g4ad.8xlarge v520:2 32 128Gi amd64
  us-east-1:1.734
g4ad.16xlarge v520:4 64 256Gi amd64
  us-east-1:3.468
g4ad.xlarge v520:1 4 16Gi amd64
  us-east-1:0.37853
g4dn.2xlarge t4:1 8 32Gi amd64
  us-east-1:0.752
g4dn.4xlarge t4:1 16 64Gi amd64
  us-east-1:1.204
g4dn.8xlarge t4:1 32 128Gi amd64
  us-east-1:2.176
g4dn.12xlarge t4:4 48 192Gi amd64
  us-east-1:3.912
g4dn.16xlarge t4:1 64 256Gi amd64
  us-east-1:4.352
g4dn.metal t4:8 96 384Gi amd64
  us-east-1:7.824
g4dn.xlarge t4:1 4 16Gi amd64
  us-east-1:0.526
g5.2xlarge a10g:1 8 32Gi amd64
  us-east-1:1.212
g5.4xlarge a10g:1 16 64Gi amd64
  us-east-1:1.624
g5.8xlarge a10g:1 32 128Gi amd64
  us-east-1:2.448
g5.12xlarge a10g:4 48 192Gi amd64
  us-east-1:5.672
g5.16xlarge a10g:1 64 256Gi amd64
  us-east-1:4.096
g5.24xlarge a10g:4 96 384Gi amd64
  us-east-1:8.144
g5.48xlarge a10g:8 192 768Gi amd64
  us-east-1:16.288
g5.xlarge a10g:1 4 16Gi amd64
  us-east-1:1.006
g5g.2xlarge t4g:1 8 16Gi arm64
  us-east-1:0.556
g5g.4xlarge t4g:1 16 32Gi arm64
  us-east-1:0.828
g5g.8xlarge t4g:1 32 64Gi arm64
  us-east-1:1.372
g5g.16xlarge t4g:2 64 128Gi arm64
  us-east-1:2.744
g5g.metal t4g:2 64 128Gi arm64
  us-east-1:2.744
g5g.xlarge t4g:1 4 8Gi arm64
  us-east-1:0.42
g6.2xlarge l4:1 8 32Gi amd64
  us-east-1:0.9776
g6.4xlarge l4:1 16 64Gi amd64
  us-east-1:1.3232
g6.8xlarge l4:1 32 128Gi amd64
  us-east-1:2.0144
g6.12xlarge l4:4 48 192Gi amd64
  us-east-1:4.6016
g6.16xlarge l4:1 64 256Gi amd64
  us-east-1:3.3968
g6.24xlarge l4:4 96 384Gi amd64
  us-east-1:6.6752
g6.48xlarge l4:8 192 768Gi amd64
  us-east-1:13.3504
g6.xlarge l4:1 4 16Gi amd64
  us-east-1:0.8048
g6e.2xlarge l40s:1 8 64Gi amd64
  us-east-1:2.24208
g6e.4xlarge l40s:1 16 128Gi amd64
  us-east-1:3.00424
g6e.8xlarge l40s:1 32 256Gi amd64
  us-east-1:4.52856
g6e.12xlarge l40s:4 48 384Gi amd64
  us-east-1:10.49264
g6e.16xlarge l40s:1 64 512Gi amd64
  us-east-1:7.57719
g6e.24xlarge l40s:4 96 768Gi amd64
  us-east-1:15.06559
g6e.48xlarge l40s:8 192 1536Gi amd64
  us-east-1:30.13118
g6e.xlarge l40s:1 4 32Gi amd64
  us-east-1:1.861
g7e.2xlarge rtx-pro-6000:1 8 64Gi amd64
  us-east-1:3.36312
g7e.4xlarge rtx-pro-6000:1 16 128Gi amd64
  us-east-1:3.99816
g7e.8xlarge rtx-pro-6000:1 32 256Gi amd64
  us-east-1:5.26824
g7e.12xlarge rtx-pro-6000:2 48 512Gi amd64
  us-east-1:8.28608
g7e.24xlarge rtx-pro-6000:4 96 1024Gi amd64
  us-east-1:16.57216
g7e.48xlarge rtx-pro-6000:8 192 2048Gi amd64
  us-east-1:33.14432
gr6.4xlarge l4:1 16 128Gi amd64
  us-east-1:1.5392
gr6.8xlarge l4:1 32 256Gi amd64
  us-east-1:2.4464
p3.2xlarge v100-16gb:1 8 61Gi amd64
  us-east-1:3.06
p3.8xlarge v100-16gb:4 32 244Gi amd64
  us-east-1:12.24
p3.16xlarge v100-16gb:8 64 488Gi amd64
  us-east-1:24.48
p3dn.24xlarge v100-32gb:8 96 768Gi amd64
  us-east-1:31.212
p4d.24xlarge a100-40gb:8 96 1152Gi amd64
  us-east-1:21.957642
p4de.24xlarge a100-80gb:8 96 1152Gi amd64
  us-east-1:27.44705
p5.4xlarge h100-80gb:1 16 256Gi amd64
  us-east-1:6.88
p5.48xlarge h100-80gb:8 192 2048Gi amd64
  us-east-1:55.04
p5e.48xlarge h200:8 192 2048Gi amd64
  us-east-1
p5en.48xlarge h200:8 192 2048Gi amd64
  us-east-1:63.296
p6-b200.48xlarge b200:8 192 2048Gi amd64
  us-east-1:113.9328
p6-b300.48xlarge b300:8 192 4096Gi amd64
  us-east-1:142.416
)";

constexpr std::string_view kGcp = R"(
a2-highgpu-1g a100-40gb:1 12 85Gi amd64
  africa-south1:4.8048:0.6522 asia-east1:3.7901:0.4441 asia-east2:4.723:0.4254 asia-northeast1:4.0496:2.4297
  asia-northeast2:4.0496:0.3678 asia-northeast3:4.0496:2.1515 asia-south1:4.325:0.6129
  asia-south2:4.4088:0.4388 asia-southeast1:4.0138:2.4083 asia-southeast2:4.375:0.5537
  australia-southeast1:4.7375:0.4296 australia-southeast2:5.2154:0.5193 europe-central2:4.3896:0.3958
  europe-north1:3.748:0.339 europe-southwest1:4.3346:0.43 europe-west10:5.657:0.962
  europe-west12:4.7387:0.4728 europe-west1:3.7474:0.9227 europe-west2:4.3896:0.3958
  europe-west3:4.3896:0.5798 europe-west4:3.748:1.6928 europe-west6:4.8068:0.433 europe-west8:4.2611:0.4242
  europe-west9:4.2611:0.4242 me-central1:4.4632:0.6063 me-central2:5.8774:1.5912 me-west1:4.0407:2.4244
  northamerica-northeast1:3.9156:0.3542 southamerica-east1:5.1974:0.4683 southamerica-west1:5.2529:0.8936
  us-central1:3.6734:1.928 us-east1:3.6734:1.928 us-east4:3.9344:2.3606 us-east5:3.6734:1.4611
  us-south1:4.3346:0.43 us-west1:3.6734:1.928 us-west2:4.3251:0.3893 us-west3:4.3251:2.595
  us-west4:3.9344:1.8168
a2-highgpu-2g a100-40gb:2 24 170Gi amd64
  africa-south1:9.6096:1.3045 asia-east1:7.5803:0.8881 asia-east2:9.446:0.8507 asia-northeast1:8.0992:4.8594
  asia-northeast2:8.0992:0.7356 asia-northeast3:8.0992:4.303 asia-south1:8.65:1.2259
  asia-south2:8.8176:0.8775 asia-southeast1:8.0275:4.8165 asia-southeast2:8.75:1.1075
  australia-southeast1:9.4751:0.8591 australia-southeast2:10.4307:1.0385 europe-central2:8.7791:0.7915
  europe-north1:7.496:0.6779 europe-southwest1:8.6692:0.8599 europe-west10:11.314:1.924
  europe-west12:9.4773:0.9455 europe-west1:7.4947:1.8454 europe-west2:8.7791:0.7915
  europe-west3:8.7791:1.1597 europe-west4:7.4959:3.3857 europe-west6:9.6136:0.8659
  europe-west8:8.5223:0.8483 europe-west9:8.5223:0.8483 me-central1:8.9263:1.2125 me-central2:11.7548:3.1823
  me-west1:8.0814:4.8488 northamerica-northeast1:7.8312:0.7083 southamerica-east1:10.3949:0.9367
  southamerica-west1:10.5059:1.7872 us-central1:7.3468:3.856 us-east1:7.3468:3.856 us-east4:7.8687:4.7211
  us-east5:7.3468:2.9221 us-south1:8.6692:0.8599 us-west1:7.3468:3.856 us-west2:8.6501:0.7785
  us-west3:8.6501:5.1899 us-west4:7.8687:3.6337
a2-highgpu-4g a100-40gb:4 48 340Gi amd64
  africa-south1:19.2192:2.609 asia-east1:15.1606:1.7762 asia-east2:18.892:1.7014
  asia-northeast1:16.1984:9.7187 asia-northeast2:16.1984:1.4712 asia-northeast3:16.1984:8.6059
  asia-south1:17.2999:2.4518 asia-south2:17.6352:1.7551 asia-southeast1:16.055:9.633
  asia-southeast2:17.5:2.215 australia-southeast1:18.9502:1.7183 australia-southeast2:20.8614:2.0771
  europe-central2:17.5582:1.583 europe-north1:14.9921:1.3559 europe-southwest1:17.3384:1.7198
  europe-west10:22.6281:3.848 europe-west12:18.9547:1.8911 europe-west1:14.9895:3.6908
  europe-west2:17.5582:1.583 europe-west3:17.5582:2.3194 europe-west4:14.9919:6.7713
  europe-west6:19.2273:1.7318 europe-west8:17.0445:1.6967 europe-west9:17.0445:1.6967
  me-central1:17.8527:2.425 me-central2:23.5097:6.3646 me-west1:16.1629:9.6975
  northamerica-northeast1:15.6625:1.4167 southamerica-east1:20.7897:1.8734 southamerica-west1:21.0118:3.5745
  us-central1:14.6935:7.7121 us-east1:14.6935:7.7121 us-east4:15.7374:9.4423 us-east5:14.6935:5.8443
  us-south1:17.3384:1.7198 us-west1:14.6935:7.7121 us-west2:17.3003:1.5571 us-west3:17.3003:10.3799
  us-west4:15.7374:7.2673
a2-highgpu-8g a100-40gb:8 96 680Gi amd64
  africa-south1:38.4383:5.2179 asia-east1:30.3211:3.5524 asia-east2:37.7839:3.4028
  asia-northeast1:32.3967:19.4374 asia-northeast2:32.3967:2.9424 asia-northeast3:32.3967:17.2118
  asia-south1:34.5999:4.9036 asia-south2:35.2705:3.5102 asia-southeast1:32.1101:19.2661
  asia-southeast2:34.9999:4.43 australia-southeast1:37.9004:3.4365 australia-southeast2:41.7229:4.1542
  europe-central2:35.1164:3.1661 europe-north1:29.9842:2.7118 europe-southwest1:34.6768:3.4397
  europe-west10:45.2561:7.6961 europe-west12:37.9093:3.7821 europe-west1:29.979:7.3816
  europe-west2:35.1164:3.1661 europe-west3:35.1164:4.6388 europe-west4:29.9838:13.5427
  europe-west6:38.4546:3.4636 europe-west8:34.089:3.3933 europe-west9:34.089:3.3933 me-central1:35.7053:4.85
  me-central2:47.0193:12.7292 me-west1:32.3258:19.395 northamerica-northeast1:31.325:2.8334
  southamerica-east1:41.5794:3.7468 southamerica-west1:42.0235:7.1489 us-central1:29.3871:15.4242
  us-east1:29.3871:15.4242 us-east4:31.4748:18.8846 us-east5:29.3871:11.6885 us-south1:34.6768:3.4397
  us-west1:29.3871:15.4242 us-west2:34.6005:3.1142 us-west3:34.6005:20.7597 us-west4:31.4748:14.5347
a2-megagpu-16g a100-40gb:16 96 1360Gi amd64
  africa-south1:72.9073:9.8973 asia-east1:57.1285:6.693 asia-east2:71.3217:6.4235
  asia-northeast1:60.8941:36.5353 asia-northeast2:60.8941:5.5306 asia-northeast3:60.8941:32.3519
  asia-south1:65.5546:9.2906 asia-south2:66.8958:6.6574 asia-southeast1:60.4762:36.2858
  asia-southeast2:65.919:8.3434 australia-southeast1:71.4946:6.4823 australia-southeast2:79.1395:7.8792
  europe-central2:66.3228:5.9798 europe-north1:56.6269:5.1211 europe-southwest1:65.7726:6.5242
  europe-west10:85.8388:14.5973 europe-west12:71.904:7.1735 europe-west1:56.6197:13.9414
  europe-west2:66.3228:5.9798 europe-west3:66.3228:8.761 europe-west4:56.6266:25.5762
  europe-west6:72.6629:6.5451 europe-west8:64.6578:6.4362 europe-west9:64.6578:6.4362
  me-central1:67.7235:9.199 me-central2:89.1832:24.1442 me-west1:61.3135:36.7875
  northamerica-northeast1:59.309:5.3643 southamerica-east1:78.3416:7.0597 southamerica-west1:79.7075:13.5596
  us-central1:55.7395:29.2557 us-east1:55.7395:29.2557 us-east4:59.5316:35.7186 us-east5:55.7395:22.1703
  us-south1:65.7726:6.5242 us-west1:55.7395:29.2557 us-west2:65.556:5.9 us-west3:65.556:39.3326
  us-west4:59.5316:27.4911
a2-ultragpu-1g a100-80gb:1 12 170Gi amd64
  africa-south1:6.6173:1.679 asia-east1:5.8627:0.6498 asia-east2:7.0787:2.1353 asia-northeast1:6.5065:2.6983
  asia-northeast2:6.5065:0.8079 asia-northeast3:6.5065:1.4325 asia-south1:6.0879:0.8274
  asia-south2:6.0879:0.6492 asia-southeast1:6.2477:3.2487 asia-southeast2:6.8098:0.761
  australia-southeast1:7.1915:0.7464 australia-southeast2:7.1915:0.9195 europe-central2:6.5269:0.8231
  europe-north1:5.581:0.711 europe-southwest1:5.9812:1.4649 europe-west10:7.792:2.4858
  europe-west12:6.5351:1.9834 europe-west1:5.576:0.8942 europe-west2:6.5269:0.8214
  europe-west3:6.5269:0.8863 europe-west4:5.5809:2.9452 europe-west6:7.0869:0.8812
  europe-west8:5.8798:0.7488 europe-west9:5.8798:0.759 me-central1:6.1586:0.823 me-central2:8.1101:2.7579
  me-west1:5.5757:2.304 northamerica-northeast1:5.5809:1.3649 northamerica-northeast2:5.5809:1.7078
  southamerica-east1:8.0445:0.8319 southamerica-west1:7.2484:2.3068 us-central1:5.0688:2.7595
  us-east1:5.0688:2.7595 us-east4:5.7077:2.3673 us-east5:5.5649:1.7778 us-south1:5.9812:0.7681
  us-west1:5.0688:2.7595 us-west2:6.092:0.7725 us-west3:6.092:1.4447 us-west4:5.7077:1.1836
a2-ultragpu-2g a100-80gb:2 24 340Gi amd64
  africa-south1:13.2347:3.358 asia-east1:11.7253:1.2996 asia-east2:14.1575:4.2707
  asia-northeast1:13.013:5.3965 asia-northeast2:13.013:1.6158 asia-northeast3:13.013:2.8649
  asia-south1:12.1759:1.6548 asia-south2:12.1759:1.2984 asia-southeast1:12.4954:6.4975
  asia-southeast2:13.6197:1.5219 australia-southeast1:14.3831:1.4927 australia-southeast2:14.3831:1.839
  europe-central2:13.0537:1.6461 europe-north1:11.1619:1.4219 europe-southwest1:11.9624:2.9299
  europe-west10:15.584:4.9717 europe-west12:13.0701:3.9668 europe-west1:11.1519:1.7883
  europe-west2:13.0537:1.6428 europe-west3:13.0537:1.7725 europe-west4:11.1618:5.8904
  europe-west6:14.1739:1.7624 europe-west8:11.7596:1.4977 europe-west9:11.7596:1.518
  me-central1:12.3172:1.6461 me-central2:16.2202:5.5158 me-west1:11.1514:4.608
  northamerica-northeast1:11.1618:2.7298 northamerica-northeast2:11.1618:3.4156
  southamerica-east1:16.0889:1.6639 southamerica-west1:14.4968:4.6135 us-central1:10.1376:5.5191
  us-east1:10.1376:5.5191 us-east4:11.4155:4.7345 us-east5:11.1298:3.5557 us-south1:11.9624:1.5362
  us-west1:10.1376:5.5191 us-west2:12.1841:1.545 us-west3:12.1841:2.8895 us-west4:11.4155:2.3672
a2-ultragpu-4g a100-80gb:4 48 680Gi amd64
  africa-south1:26.4693:6.7161 asia-east1:23.4507:2.5993 asia-east2:28.3149:8.5414
  asia-northeast1:26.026:10.7931 asia-northeast2:26.026:3.2316 asia-northeast3:26.026:5.7299
  asia-south1:24.3517:3.3096 asia-south2:24.3517:2.5968 asia-southeast1:24.9907:12.9949
  asia-southeast2:27.2394:3.0438 australia-southeast1:28.7661:2.9855 australia-southeast2:28.7661:3.6779
  europe-central2:26.1075:3.2922 europe-north1:22.3239:2.8439 europe-southwest1:23.9247:5.8597
  europe-west10:31.1679:9.9433 europe-west12:26.1402:7.9335 europe-west1:22.3038:3.5767
  europe-west2:26.1075:3.2856 europe-west3:26.1075:3.545 europe-west4:22.3237:11.7808
  europe-west6:28.3478:3.5247 europe-west8:23.5192:2.9953 europe-west9:23.5192:3.036
  me-central1:24.6344:3.2921 me-central2:32.4403:11.0317 me-west1:22.3027:9.2159
  northamerica-northeast1:22.3237:5.4596 northamerica-northeast2:22.3237:6.8312
  southamerica-east1:32.1778:3.3278 southamerica-west1:28.9935:9.227 us-central1:20.2752:11.0382
  us-east1:20.2752:11.0382 us-east4:22.8309:9.469 us-east5:22.2597:7.1114 us-south1:23.9247:3.0724
  us-west1:20.2752:11.0382 us-west2:24.3681:3.09 us-west3:24.3681:5.779 us-west4:22.8309:4.7344
a2-ultragpu-8g a100-80gb:8 96 1360Gi amd64
  africa-south1:52.9386:13.4322 asia-east1:46.9013:5.1985 asia-east2:56.6298:17.0827
  asia-northeast1:52.0521:21.5861 asia-northeast2:52.0521:6.4632 asia-northeast3:52.0521:11.4598
  asia-south1:48.7035:6.6192 asia-south2:48.7035:5.1936 asia-southeast1:49.9815:25.9898
  asia-southeast2:54.4787:6.0876 australia-southeast1:57.5323:5.971 australia-southeast2:57.5323:7.3559
  europe-central2:52.215:6.5844 europe-north1:44.6477:5.6877 europe-southwest1:47.8494:11.7195
  europe-west10:62.3358:19.8867 europe-west12:52.2804:15.867 europe-west1:44.6076:7.1533
  europe-west2:52.215:6.5713 europe-west3:52.215:7.09 europe-west4:44.6473:23.5617
  europe-west6:56.6956:7.0495 europe-west8:47.0384:5.9906 europe-west9:47.0384:6.072
  me-central1:49.2687:6.5842 me-central2:64.8806:22.0634 me-west1:44.6054:18.4319
  northamerica-northeast1:44.6473:10.9193 northamerica-northeast2:44.6473:13.6623
  southamerica-east1:64.3556:6.6556 southamerica-west1:57.987:18.454 us-central1:40.5504:22.0764
  us-east1:40.5504:22.0764 us-east4:45.6619:18.938 us-east5:44.5193:14.2228 us-south1:47.8494:6.1449
  us-west1:40.5504:22.0764 us-west2:48.7362:6.1801 us-west3:48.7362:11.558 us-west4:45.6619:9.4687
a3-highgpu-1g h100-80gb:1 26 234Gi amd64
  africa-south1:14.4428:1.5776 asia-east1:12.7948:5.9998 asia-east2:15.449:1.6796
  asia-northeast1:15.8304:3.2388 asia-northeast2:14.2062:1.3008 asia-northeast3:14.2062:4.53
  asia-south1:11.5168:4.7056 asia-south2:13.2856:3.89 asia-southeast1:14.2848:6.4023
  asia-southeast2:14.8621:1.5198 australia-southeast1:13.8348:3.4726 australia-southeast2:14.3837:1.3429
  europe-central2:14.2441:1.4749 europe-north1:12.1795:1.2757 europe-southwest1:13.0523:1.1959
  europe-west10:17.0064:1.8459 europe-west12:14.2616:1.3007 europe-west1:12.1712:4.7583
  europe-west2:12.6148:1.3073 europe-west3:13.0539:5.3519 europe-west4:14.0676:5.5148
  europe-west6:15.4654:1.4203 europe-west8:12.8311:2.1054 europe-west9:12.8311:2.929
  me-central1:13.4394:1.2264 me-central2:17.698:1.7964 me-west1:12.1674:1.3334
  northamerica-northeast1:12.1795:1.1332 northamerica-northeast2:12.1795:2.565
  southamerica-east1:17.5569:1.619 southamerica-west1:15.8176:1.446 us-central1:11.0612:6.3262
  us-east1:11.0612:6.3262 us-east4:11.0695:4.5401 us-east5:12.4479:4.6598 us-south1:13.0523:3.2968
  us-west1:11.0612:6.3262 us-west2:13.2966:1.3825 us-west3:13.2966:1.4504 us-west4:12.4561:4.6595
a3-highgpu-2g h100-80gb:2 52 468Gi amd64
  africa-south1:28.8856:3.1552 asia-east1:25.5897:11.9996 asia-east2:30.898:3.3592
  asia-northeast1:31.6608:6.4775 asia-northeast2:28.4123:2.6015 asia-northeast3:28.4123:9.06
  asia-south1:23.0337:9.4111 asia-south2:26.5712:7.7801 asia-southeast1:28.5696:12.8047
  asia-southeast2:29.7242:3.0397 australia-southeast1:27.6696:6.9451 australia-southeast2:28.7675:2.6858
  europe-central2:28.4881:2.9498 europe-north1:24.3589:2.5514 europe-southwest1:26.1046:2.3918
  europe-west10:34.0128:3.6918 europe-west12:28.5232:2.6014 europe-west1:24.3425:9.5165
  europe-west2:25.2295:2.6146 europe-west3:26.1078:10.7037 europe-west4:28.1351:11.0297
  europe-west6:30.9309:2.8406 europe-west8:25.6621:4.2108 europe-west9:25.6621:5.858
  me-central1:26.8788:2.4528 me-central2:35.396:3.5928 me-west1:24.3348:2.6667
  northamerica-northeast1:24.3589:2.2665 northamerica-northeast2:24.3589:5.13
  southamerica-east1:35.1139:3.2379 southamerica-west1:31.6352:2.8919 us-central1:22.1225:12.6524
  us-east1:22.1225:12.6524 us-east4:22.1389:9.0802 us-east5:24.8958:9.3195 us-south1:26.1046:6.5935
  us-west1:22.1225:12.6524 us-west2:26.5931:2.765 us-west3:26.5931:2.9007 us-west4:24.9122:9.3189
a3-highgpu-4g h100-80gb:4 104 936Gi amd64
  africa-south1:57.7712:6.3104 asia-east1:51.1794:23.9992 asia-east2:61.796:6.7184
  asia-northeast1:63.3217:12.955 asia-northeast2:56.8246:5.203 asia-northeast3:56.8246:18.12
  asia-south1:46.0674:18.8223 asia-south2:53.1423:15.5601 asia-southeast1:57.1391:25.6093
  asia-southeast2:59.4483:6.0794 australia-southeast1:55.3391:13.8903 australia-southeast2:57.535:5.3715
  europe-central2:56.9762:5.8996 europe-north1:48.7178:5.1027 europe-southwest1:52.2091:4.7835
  europe-west10:68.0255:7.3835 europe-west12:57.0465:5.2027 europe-west1:48.6849:19.0331
  europe-west2:50.459:5.2292 europe-west3:52.2157:21.4074 europe-west4:56.2702:22.0594
  europe-west6:61.8618:5.6813 europe-west8:51.3242:8.4216 europe-west9:51.3242:11.7159
  me-central1:53.7577:4.9057 me-central2:70.792:7.1857 me-west1:48.6695:5.3334
  northamerica-northeast1:48.7178:4.5329 northamerica-northeast2:48.7178:10.26
  southamerica-east1:70.2277:6.4758 southamerica-west1:63.2704:5.7839 us-central1:44.245:25.3048
  us-east1:44.245:25.3048 us-east4:44.2779:18.1604 us-east5:49.7916:18.6391 us-south1:52.2091:13.1871
  us-west1:44.245:25.3048 us-west2:53.1862:5.53 us-west3:53.1862:5.8015 us-west4:49.8245:18.6378
a3-highgpu-8g h100-80gb:8 208 1872Gi amd64
  africa-south1:115.5424:12.6208 asia-east1:102.3588:47.9983 asia-east2:123.5921:13.4368
  asia-northeast1:126.6434:25.91 asia-northeast2:113.6492:10.406 asia-northeast3:113.6492:36.2401
  asia-south1:92.1348:37.6445 asia-south2:106.2846:31.1202 asia-southeast1:114.2783:51.2187
  asia-southeast2:118.8967:12.1588 australia-southeast1:110.6783:27.7806
  australia-southeast2:115.0699:10.743 europe-central2:113.9524:11.7991 europe-north1:97.4356:10.2055
  europe-southwest1:104.4182:9.567 europe-west10:136.0511:14.767 europe-west12:114.0929:10.4055
  europe-west1:97.3698:38.0662 europe-west2:100.9181:10.4584 europe-west3:104.4314:42.8149
  europe-west4:112.5405:44.1188 europe-west6:123.7236:11.3625 europe-west8:102.6484:16.8433
  europe-west9:102.6484:23.4318 me-central1:107.5154:9.8114 me-central2:141.584:14.3713
  me-west1:97.339:10.6668 northamerica-northeast1:97.4356:9.0658 northamerica-northeast2:97.4356:20.52
  southamerica-east1:140.4555:12.9517 southamerica-west1:126.5407:11.5678 us-central1:88.49:50.6095
  us-east1:88.49:50.6095 us-east4:88.5558:36.3208 us-east5:99.5832:37.2781 us-south1:104.4182:26.3741
  us-west1:88.49:50.6095 us-west2:106.3724:11.06 us-west3:106.3724:11.603 us-west4:99.649:37.2756
a3-megagpu-8g h100-80gb-mega:8 208 1872Gi amd64
  asia-northeast1:119.2764:29.718 asia-southeast1:119.9746:53.6715 australia-southeast1:116.1555:36.5622
  europe-west1:102.1946:40.1046 europe-west3:109.6019:52.9493 europe-west4:118.2368:46.2436
  us-east4:92.9376:23.2752 us-east5:94.0666:35.2029 us-west4:104.5842:22.8588
g2-standard-4 l4:1 4 16Gi amd64
  africa-south1:0.9245:0.0923 asia-east1:0.8184:0.3869 asia-east2:0.9888:0.0982
  asia-northeast1:0.9077:0.5446 asia-northeast2:0.9077:0.0906 asia-northeast3:0.9077:0.2709
  asia-south1:0.7358:0.3245 asia-south2:0.8255:0.2205 asia-southeast1:0.872:0.5233
  asia-southeast2:0.9505:0.0945 australia-southeast1:0.8832:0.1 australia-southeast2:0.9186:0.1165
  europe-central2:0.8992:0.0952 europe-north1:0.7783:0.0772 europe-southwest1:0.8341:0.142
  europe-west10:1.0355:0.1343 europe-west12:0.9118:0.0909 europe-west1:0.7783:0.3575
  europe-west2:0.8048:0.4829 europe-west3:0.833:0.4998 europe-west4:0.7429:0.3899 europe-west6:0.9757:0.5651
  europe-west8:0.8199:0.0951 europe-west9:0.8199:0.1395 me-central1:0.8588:0.1461 me-central2:1.1309:0.5875
  me-west1:0.7775:0.0901 northamerica-northeast1:0.7783:0.4104 northamerica-northeast2:0.7783:0.4185
  southamerica-east1:1.1224:0.1303 southamerica-west1:1.0108:0.1007 us-central1:0.7068:0.3973
  us-east1:0.7068:0.3973 us-east4:0.7045:0.3106 us-east5:0.7961:0.0796 us-south1:0.8341:0.1417
  us-west1:0.7068:0.3973 us-west2:0.8497:0.0847 us-west3:0.8497:0.0847 us-west4:0.7961:0.4624
g2-standard-8 l4:1 8 32Gi amd64
  africa-south1:1.1165:0.1114 asia-east1:0.9884:0.4672 asia-east2:1.1941:0.1186
  asia-northeast1:1.0962:0.6577 asia-northeast2:1.0962:0.1094 asia-northeast3:1.0962:0.3271
  asia-south1:0.8886:0.3919 asia-south2:0.9783:0.2613 asia-southeast1:1.0531:0.6319
  asia-southeast2:1.1479:0.1141 australia-southeast1:1.0667:0.1208 australia-southeast2:1.1093:0.1407
  europe-central2:1.0768:0.114 europe-north1:0.9399:0.0933 europe-southwest1:1.0073:0.1715
  europe-west10:1.2085:0.1568 europe-west12:1.1012:0.1097 europe-west1:0.9399:0.4317
  europe-west2:0.9719:0.5832 europe-west3:1.006:0.6036 europe-west4:0.8972:0.4708 europe-west6:1.1681:0.6765
  europe-west8:0.9902:0.1149 europe-west9:0.9902:0.1684 me-central1:1.0372:0.1764 me-central2:1.3658:0.7095
  me-west1:0.939:0.1089 northamerica-northeast1:0.9399:0.4957 northamerica-northeast2:0.9399:0.5055
  southamerica-east1:1.3555:0.1574 southamerica-west1:1.2207:0.1216 us-central1:0.8536:0.4799
  us-east1:0.8536:0.4799 us-east4:0.8508:0.3751 us-east5:0.9614:0.0961 us-south1:1.0073:0.1712
  us-west1:0.8536:0.4799 us-west2:1.0261:0.1023 us-west3:1.0261:0.1023 us-west4:0.9614:0.5585
g2-standard-12 l4:1 12 48Gi amd64
  africa-south1:1.3085:0.1306 asia-east1:1.1584:0.5476 asia-east2:1.3995:0.139 asia-northeast1:1.2847:0.7708
  asia-northeast2:1.2847:0.1282 asia-northeast3:1.2847:0.3834 asia-south1:1.0414:0.4593
  asia-south2:1.1311:0.3022 asia-southeast1:1.2342:0.7406 asia-southeast2:1.3453:0.1337
  australia-southeast1:1.2501:0.1416 australia-southeast2:1.3001:0.1649 europe-central2:1.2544:0.1328
  europe-north1:1.1016:0.1093 europe-southwest1:1.1805:0.201 europe-west10:1.3815:0.1792
  europe-west12:1.2905:0.1286 europe-west1:1.1016:0.506 europe-west2:1.1391:0.6834 europe-west3:1.179:0.7074
  europe-west4:1.0515:0.5518 europe-west6:1.3604:0.7878 europe-west8:1.1605:0.1346
  europe-west9:1.1605:0.1974 me-central1:1.2155:0.2068 me-central2:1.6007:0.8315 me-west1:1.1005:0.1276
  northamerica-northeast1:1.1016:0.5809 northamerica-northeast2:1.1016:0.5924
  southamerica-east1:1.5886:0.1844 southamerica-west1:1.4306:0.1425 us-central1:1.0004:0.5624
  us-east1:1.0004:0.5624 us-east4:0.9971:0.4396 us-east5:1.1268:0.1127 us-south1:1.1805:0.2006
  us-west1:1.0004:0.5624 us-west2:1.2026:0.1198 us-west3:1.2026:0.1198 us-west4:1.1268:0.6545
g2-standard-16 l4:1 16 64Gi amd64
  africa-south1:1.5005:0.1497 asia-east1:1.3284:0.6279 asia-east2:1.6048:0.1594
  asia-northeast1:1.4732:0.8839 asia-northeast2:1.4732:0.147 asia-northeast3:1.4732:0.4397
  asia-south1:1.1942:0.5266 asia-south2:1.2839:0.343 asia-southeast1:1.4153:0.8493
  asia-southeast2:1.5427:0.1534 australia-southeast1:1.4335:0.1623 australia-southeast2:1.4908:0.1891
  europe-central2:1.432:0.1516 europe-north1:1.2632:0.1254 europe-southwest1:1.3537:0.2305
  europe-west10:1.5545:0.2016 europe-west12:1.4799:0.1474 europe-west1:1.2632:0.5802
  europe-west2:1.3062:0.7837 europe-west3:1.352:0.8112 europe-west4:1.2058:0.6327 europe-west6:1.5527:0.8992
  europe-west8:1.3308:0.1544 europe-west9:1.3308:0.2264 me-central1:1.3939:0.2371 me-central2:1.8355:0.9535
  me-west1:1.2619:0.1463 northamerica-northeast1:1.2632:0.6662 northamerica-northeast2:1.2632:0.6794
  southamerica-east1:1.8217:0.2115 southamerica-west1:1.6405:0.1634 us-central1:1.1472:0.6449
  us-east1:1.1472:0.6449 us-east4:1.1435:0.5041 us-east5:1.2921:0.1292 us-south1:1.3537:0.23
  us-west1:1.1472:0.6449 us-west2:1.3791:0.1374 us-west3:1.3791:0.1374 us-west4:1.2921:0.7506
g2-standard-24 l4:2 24 96Gi amd64
  africa-south1:2.6171:0.2611 asia-east1:2.3168:1.0951 asia-east2:2.799:0.278 asia-northeast1:2.5695:1.5416
  asia-northeast2:2.5695:0.2564 asia-northeast3:2.5695:0.7668 asia-south1:2.0828:0.9185
  asia-south2:2.2622:0.6043 asia-southeast1:2.4684:1.4812 asia-southeast2:2.6905:0.2675
  australia-southeast1:2.5002:0.2831 australia-southeast2:2.6002:0.3298 europe-central2:2.5088:0.2656
  europe-north1:2.2031:0.2186 europe-southwest1:2.361:0.4019 europe-west10:2.7629:0.3584
  europe-west12:2.5811:0.2571 europe-west1:2.2031:1.0119 europe-west2:2.2781:1.3669
  europe-west3:2.3581:1.4148 europe-west4:2.103:1.1036 europe-west6:2.7207:1.5757 europe-west8:2.321:0.2693
  europe-west9:2.321:0.3948 me-central1:2.431:0.4135 me-central2:3.2013:1.663 me-west1:2.2009:0.2552
  northamerica-northeast1:2.2031:1.1618 northamerica-northeast2:2.2031:1.1849
  southamerica-east1:3.1771:0.3689 southamerica-west1:2.8612:0.2851 us-central1:2.0008:1.1248
  us-east1:2.0008:1.1248 us-east4:1.9943:0.8792 us-east5:2.2535:0.2253 us-south1:2.361:0.4012
  us-west1:2.0008:1.1248 us-west2:2.4052:0.2397 us-west3:2.4052:0.2397 us-west4:2.2535:1.309
g2-standard-32 l4:1 32 128Gi amd64
  africa-south1:2.2686:0.2263 asia-east1:2.0082:0.9493 asia-east2:2.4262:0.2409
  asia-northeast1:2.2273:1.3363 asia-northeast2:2.2273:0.2222 asia-northeast3:2.2273:0.6648
  asia-south1:1.8054:0.7962 asia-south2:1.8951:0.5063 asia-southeast1:2.1397:1.284
  asia-southeast2:2.3322:0.2318 australia-southeast1:2.1672:0.2455 australia-southeast2:2.2539:0.286
  europe-central2:2.1424:0.2268 europe-north1:1.9097:0.1895 europe-southwest1:2.0466:0.3484
  europe-west10:2.2465:0.2914 europe-west12:2.2373:0.2228 europe-west1:1.9097:0.8772
  europe-west2:1.9747:1.1848 europe-west3:2.044:1.2264 europe-west4:1.8229:0.9566 europe-west6:2.3219:1.3447
  europe-west8:2.0119:0.2334 europe-west9:2.0119:0.3422 me-central1:2.1073:0.3584 me-central2:2.775:1.4416
  me-west1:1.9078:0.2212 northamerica-northeast1:1.9097:1.0071 northamerica-northeast2:1.9097:1.0272
  southamerica-east1:2.754:0.3198 southamerica-west1:2.4802:0.2471 us-central1:1.7344:0.9751
  us-east1:1.7344:0.9751 us-east4:1.7287:0.7621 us-east5:1.9534:0.1953 us-south1:2.0466:0.3478
  us-west1:1.7344:0.9751 us-west2:2.0849:0.2077 us-west3:2.0849:0.2077 us-west4:1.9534:1.1347
g2-standard-48 l4:4 48 192Gi amd64
  africa-south1:5.2342:0.5222 asia-east1:4.6335:2.1902 asia-east2:5.5979:0.5559
  asia-northeast1:5.1389:3.0832 asia-northeast2:5.1389:0.5128 asia-northeast3:5.1389:1.5337
  asia-south1:4.1655:1.837 asia-south2:4.5244:1.2087 asia-southeast1:4.9369:2.9625
  asia-southeast2:5.381:0.535 australia-southeast1:5.0003:0.5662 australia-southeast2:5.2003:0.6597
  europe-central2:5.0175:0.5312 europe-north1:4.4062:0.4373 europe-southwest1:4.722:0.8039
  europe-west10:5.5259:0.7168 europe-west12:5.1621:0.5143 europe-west1:4.4062:2.0239
  europe-west2:4.5562:2.7338 europe-west3:4.7161:2.8296 europe-west4:4.206:2.2071 europe-west6:5.4415:3.1513
  europe-west8:4.6419:0.5385 europe-west9:4.6419:0.7896 me-central1:4.862:0.827 me-central2:6.4027:3.3261
  me-west1:4.4018:0.5103 northamerica-northeast1:4.4062:2.3237 northamerica-northeast2:4.4062:2.3697
  southamerica-east1:6.3542:0.7378 southamerica-west1:5.7224:0.5701 us-central1:4.0017:2.2496
  us-east1:4.0017:2.2496 us-east4:3.9886:1.7584 us-east5:4.5071:0.4506 us-south1:4.722:0.8024
  us-west1:4.0017:2.2496 us-west2:4.8104:0.4793 us-west3:4.8104:0.4793 us-west4:4.5071:2.6181
g2-standard-96 l4:8 96 384Gi amd64
  africa-south1:10.4684:1.0444 asia-east1:9.2671:4.3804 asia-east2:11.1959:1.1118
  asia-northeast1:10.2779:6.1663 asia-northeast2:10.2779:1.0256 asia-northeast3:10.2779:3.0673
  asia-south1:8.3311:3.674 asia-south2:9.0487:2.4174 asia-southeast1:9.8737:5.9249
  asia-southeast2:10.7621:1.07 australia-southeast1:10.0006:1.1324 australia-southeast2:10.4007:1.3194
  europe-central2:10.0351:1.0624 europe-north1:8.8125:0.8746 europe-southwest1:9.4439:1.6077
  europe-west10:11.0518:1.4336 europe-west12:10.3243:1.0285 europe-west1:8.8125:4.0477
  europe-west2:9.1125:5.4675 europe-west3:9.4322:5.6592 europe-west4:8.4119:4.4142
  europe-west6:10.8829:6.3026 europe-west8:9.2839:1.0771 europe-west9:9.2839:1.5792 me-central1:9.724:1.6541
  me-central2:12.8053:6.6522 me-west1:8.8037:1.0207 northamerica-northeast1:8.8125:4.6474
  northamerica-northeast2:8.8125:4.7395 southamerica-east1:12.7085:1.4755 southamerica-west1:11.4448:1.1403
  us-central1:8.0033:4.4993 us-east1:8.0033:4.4993 us-east4:7.9771:3.5167 us-east5:9.0142:0.9013
  us-south1:9.4439:1.6048 us-west1:8.0033:4.4993 us-west2:9.6208:0.9586 us-west3:9.6208:0.9586
  us-west4:9.0142:5.2362
g4-standard-48 rtx-pro-6000:1 48 180Gi amd64
  asia-east1:5.8499:2.3417 asia-south1:5.8496:2.3397 asia-south2:5.8499:2.3397 asia-southeast1:5.3999:2.1602
  asia-southeast2:6.0511:2.4204 europe-north1:4.9499:1.98 europe-west10:5.3991:2.1606
  europe-west1:4.9499:1.98 europe-west2:5.3999:2.1602 europe-west4:4.9499:1.98 europe-west8:5.3999:2.1602
  me-central2:5.3991:2.1598 us-central1:4.4999:1.7998 us-east1:4.4999:1.7998 us-east4:4.4999:1.7998
  us-east5:4.9499:1.98 us-south1:4.4999:1.7998 us-west1:4.4999:1.7998 us-west3:4.9499:1.98
  us-west4:4.9499:1.98
g4-standard-96 rtx-pro-6000:2 96 360Gi amd64
  asia-east1:11.6998:4.6833 asia-south1:11.6992:4.6794 asia-south2:11.6998:4.6794
  asia-southeast1:10.7998:4.3204 asia-southeast2:12.1021:4.8409 europe-north1:9.8998:3.96
  europe-west10:10.7982:4.3211 europe-west1:9.8998:3.96 europe-west2:10.7998:4.3204 europe-west4:9.8998:3.96
  europe-west8:10.7998:4.3204 me-central2:10.7982:4.3196 us-central1:8.9999:3.5996 us-east1:8.9999:3.5996
  us-east4:8.9999:3.5996 us-east5:9.8998:3.96 us-south1:8.9999:3.5996 us-west1:8.9999:3.5996
  us-west3:9.8998:3.96 us-west4:9.8998:3.96
g4-standard-192 rtx-pro-6000:4 192 720Gi amd64
  asia-east1:23.3996:9.3666 asia-south1:23.3984:9.3588 asia-south2:23.3996:9.3588
  asia-southeast1:21.5997:8.6407 asia-southeast2:24.2042:9.6818 europe-north1:19.7997:7.92
  europe-west10:21.5964:8.6422 europe-west1:19.7997:7.92 europe-west2:21.5997:8.6407
  europe-west4:19.7997:7.92 europe-west8:21.5997:8.6407 me-central2:21.5964:8.6393
  us-central1:17.9997:7.1993 us-east1:17.9997:7.1993 us-east4:17.9997:7.1993 us-east5:19.7997:7.92
  us-south1:17.9997:7.1993 us-west1:17.9997:7.1993 us-west3:19.7997:7.92 us-west4:19.7997:7.92
g4-standard-384 rtx-pro-6000:8 384 1440Gi amd64
  asia-east1:46.7993:18.7333 asia-south1:46.7967:18.7176 asia-south2:46.7993:18.7176
  asia-southeast1:43.1993:17.2814 asia-southeast2:48.4085:19.3635 europe-north1:39.5994:15.84
  europe-west10:43.1928:17.2844 europe-west1:39.5994:15.84 europe-west2:43.1993:17.2814
  europe-west4:39.5994:15.84 europe-west8:43.1993:17.2814 me-central2:43.1928:17.2786
  us-central1:35.9994:14.3986 us-east1:35.9994:14.3986 us-east4:35.9994:14.3986 us-east5:39.5994:15.84
  us-south1:35.9994:14.3986 us-west1:35.9994:14.3986 us-west3:39.5994:15.84 us-west4:39.5994:15.84
)";

constexpr std::string_view kAlibaba = R"(
ecs.ebmgn6i.24xlarge t4:4 96 384Gi amd64
  cn-heyuan:68.75 cn-zhangjiakou:61.88
ecs.ebmgn6v.24xlarge v100-16gb:8 96 384Gi amd64
  cn-zhangjiakou:177.84375
ecs.ebmgn7e.32xlarge a100-80gb:8 128 1024Gi amd64
  ap-northeast-1:297.476 ap-northeast-2:304.3197 cn-shenzhen:277.933
ecs.ebmgn7ix.32xlarge a10:8 128 512Gi amd64
  cn-beijing:80.7469 cn-shenzhen:80.7469
ecs.gn5-c4g1.2xlarge p100:2 8 60Gi amd64
  ap-southeast-1:25.17 ap-southeast-5:25.17 us-west-1:23.76
ecs.gn5-c4g1.xlarge p100:1 4 30Gi amd64
  ap-northeast-1:12.68 ap-southeast-1:12.58 ap-southeast-3:11.79 ap-southeast-5:12.58 cn-huhehaote:11.5
  cn-zhangjiakou:11.5 us-east-1:10.79 us-west-1:11.88
ecs.gn5-c8g1.2xlarge p100:1 8 60Gi amd64
  ap-northeast-1:15.27 ap-southeast-1:15.15 ap-southeast-3:14.2 ap-southeast-5:15.15 cn-huhehaote:13.85
  cn-zhangjiakou:13.85 us-east-1:13 us-west-1:14.3
ecs.gn5-c8g1.4xlarge p100:2 16 120Gi amd64
  ap-northeast-1:30.55 ap-southeast-1:30.31 ap-southeast-3:28.39 ap-southeast-5:30.31 cn-huhehaote:27.71
  cn-zhangjiakou:27.71 us-east-1:26.01 us-west-1:28.61
ecs.gn5-c8g1.8xlarge p100:4 32 240Gi amd64
  ap-northeast-1:61.11 ap-southeast-3:56.77 ap-southeast-5:60.62 cn-huhehaote:55.41 cn-zhangjiakou:55.41
  us-east-1:52.03
ecs.gn5-c8g1.14xlarge p100:8 54 480Gi amd64
  ap-northeast-1:122.24 ap-southeast-3:113.54 ap-southeast-5:121.26 cn-huhehaote:110.82
  cn-zhangjiakou:110.82 us-east-1:104.06
ecs.gn5-c28g1.7xlarge p100:1 28 112Gi amd64
  ap-southeast-1:21.81 ap-southeast-5:21.81 us-west-1:20.59
ecs.gn5-c28g1.14xlarge p100:2 56 224Gi amd64
  ap-southeast-1:43.62 ap-southeast-5:43.62 us-west-1:41.18
ecs.gn6e-c12g1.3xlarge v100-32gb:1 12 92Gi amd64
  ap-southeast-5:29.142 cn-hangzhou:19.739 cn-hongkong:29.142
ecs.gn6e-c12g1.12xlarge v100-32gb:4 48 368Gi amd64
  ap-southeast-5:116.566 cn-hangzhou:78.958 cn-hongkong:116.566
ecs.gn6e-c12g1.24xlarge v100-32gb:8 96 736Gi amd64
  ap-southeast-5:233.133 cn-hangzhou:157.916 cn-hongkong:233.133
ecs.gn6i-c4g1.xlarge t4:1 4 15Gi amd64
  ap-northeast-1:8.38 ap-southeast-1:8.896 ap-southeast-3:8.72 cn-guangzhou:11.63 cn-heyuan:11.63
  cn-hongkong:7.89 cn-nanjing:11.63 cn-qingdao:11.63 cn-zhangjiakou:10.46 us-east-1:7.79
ecs.gn6i-c8g1.2xlarge t4:1 8 31Gi amd64
  ap-northeast-1:9.98 ap-southeast-1:10.55 ap-southeast-3:10.34 cn-guangzhou:14 cn-heyuan:14
  cn-hongkong:9.35 cn-nanjing:14 cn-qingdao:14 cn-zhangjiakou:12.6 us-east-1:9.08
ecs.gn6i-c16g1.4xlarge t4:1 16 62Gi amd64
  ap-northeast-1:13.19 ap-southeast-1:13.859 ap-southeast-3:13.58 cn-guangzhou:16.41 cn-heyuan:16.41
  cn-hongkong:12.29 cn-nanjing:16.41 cn-qingdao:16.41 cn-zhangjiakou:14.77 us-east-1:11.68
ecs.gn6i-c24g1.6xlarge t4:1 24 93Gi amd64
  ap-northeast-1:16.49 ap-southeast-1:17.371 ap-southeast-3:17.02 cn-guangzhou:17.19 cn-heyuan:17.19
  cn-hongkong:15.4 cn-nanjing:17.19 cn-qingdao:17.19 cn-zhangjiakou:15.47 us-east-1:14.84
ecs.gn6i-c24g1.12xlarge t4:2 48 186Gi amd64
  ap-northeast-1:32.99 ap-southeast-1:34.756 ap-southeast-3:34.06 cn-guangzhou:34.38 cn-heyuan:34.38
  cn-hongkong:30.82 cn-nanjing:34.38 cn-qingdao:34.38 cn-zhangjiakou:30.94 us-east-1:29.69
ecs.gn6i-c24g1.24xlarge t4:4 96 372Gi amd64
  ap-northeast-1:65.99 ap-southeast-1:68.656 ap-southeast-3:67.28 cn-guangzhou:68.75 cn-heyuan:68.75
  cn-hongkong:60.87 cn-nanjing:68.75 cn-qingdao:68.75 cn-zhangjiakou:61.88 us-east-1:59.39
ecs.gn6i-c40g1.10xlarge t4:1 40 155Gi amd64
  ap-northeast-1:22.817 ap-southeast-1:22.199 ap-southeast-3:23.309 cn-guangzhou:14.819 cn-heyuan:14.819
  cn-hongkong:21.089 cn-qingdao:14.819 cn-zhangjiakou:13.337 us-east-1:19.44
ecs.gn6v-c8g1.2xlarge v100-16gb:1 8 32Gi amd64
  cn-beijing:26.46 cn-zhangjiakou:19.84
ecs.gn6v-c8g1.4xlarge v100-16gb:2 16 64Gi amd64
  cn-beijing cn-zhangjiakou
ecs.gn6v-c8g1.8xlarge v100-16gb:4 32 128Gi amd64
  cn-beijing:105.84 cn-zhangjiakou:79.36
ecs.gn6v-c8g1.16xlarge v100-16gb:8 64 256Gi amd64
  cn-beijing:211.68 cn-zhangjiakou:158.72
ecs.gn6v-c10g1.20xlarge v100-16gb:8 82 336Gi amd64
  cn-beijing:219.64 cn-zhangjiakou:197.67
ecs.gn7e-c16g1.4xlarge a100-80gb:1 16 125Gi amd64
  ap-northeast-1:37.185 ap-northeast-2:38.04 ap-southeast-5:34.48 cn-hongkong:40.903 cn-shenzhen:34.742
ecs.gn7e-c16g1.8xlarge a100-80gb:2 32 250Gi amd64
  ap-northeast-1:74.369 ap-southeast-5:68.97 cn-hongkong:81.806 cn-shenzhen:69.483
ecs.gn7e-c16g1.16xlarge a100-80gb:4 64 500Gi amd64
  ap-northeast-1:148.738 ap-northeast-2:152.1599 ap-southeast-5:137.94 cn-hongkong:163.6118
  cn-shenzhen:138.967
ecs.gn7e-c16g1.32xlarge a100-80gb:8 128 1000Gi amd64
  ap-northeast-1:297.476 ap-northeast-2:304.3197 ap-southeast-5:275.88 cn-hongkong:327.2236
  cn-shenzhen:277.933
ecs.gn7i-2x.8xlarge a10:2 32 128Gi amd64
  ap-southeast-5:24.83 cn-beijing:20.1867 cn-wulanchabu:20.1867
ecs.gn7i-4x.8xlarge a10:4 32 128Gi amd64
  ap-southeast-5:46.9 cn-beijing:38.1305 cn-wulanchabu:38.1305
ecs.gn7i-4x.16xlarge a10:4 64 256Gi amd64
  ap-southeast-5:49.66 cn-beijing:40.3734 cn-wulanchabu:40.3734
ecs.gn7i-8x.16xlarge a10:8 64 256Gi amd64
  ap-southeast-5:93.8 cn-beijing:76.2609 cn-wulanchabu:76.2609
ecs.gn7i-8x.32xlarge a10:8 128 512Gi amd64
  ap-southeast-5:99.32 cn-beijing:80.7469 cn-wulanchabu:80.7469
ecs.gn7i-c8g1.2xlarge a10:1 8 30Gi amd64
  ap-northeast-1:17.973 ap-northeast-2:11.6667 ap-southeast-1:18.065 ap-southeast-5:11.73
  ap-southeast-7:17.161425 cn-beijing:9.5326 cn-chengdu:9.5326 cn-guangzhou:9.5326 cn-heyuan:8.5794
  cn-shenzhen:9.5326 cn-wulanchabu:8.5794 eu-central-1:18.496462 us-east-1:15.144184
ecs.gn7i-c16g1.4xlarge a10:1 16 60Gi amd64
  ap-northeast-1:19.03 ap-northeast-2:12.353 ap-southeast-1:19.127 ap-southeast-5:12.41
  ap-southeast-7:18.170921 cn-beijing:10.0934 cn-chengdu:10.0934 cn-guangzhou:10.0934 cn-heyuan:9.084
  cn-shenzhen:10.0934 cn-wulanchabu:9.084 eu-central-1:19.584489 us-east-1:16.035018
ecs.gn7i-c32g1.8xlarge a10:1 32 188Gi amd64
  ap-northeast-1:21.145 ap-northeast-2:13.7255 ap-southeast-1:21.253 ap-southeast-7:20.189912
  cn-chengdu:13.3083 cn-guangzhou:13.3083 cn-heyuan:11.9775 cn-shenzhen:13.3083 cn-wulanchabu:11.9775
  eu-central-1:21.760543 us-east-1:17.816687
ecs.gn7i-c32g1.16xlarge a10:2 64 376Gi amd64
  ap-northeast-1:42.29 ap-northeast-2:27.451 ap-southeast-1:42.505 ap-southeast-7:40.379825
  cn-chengdu:26.6166 cn-guangzhou:26.6166 cn-heyuan:23.9549 cn-shenzhen:26.6166 cn-wulanchabu:23.9549
  eu-central-1:43.521087 us-east-1:35.633375
ecs.gn7i-c32g1.32xlarge a10:4 128 752Gi amd64
  ap-northeast-1:84.579 ap-northeast-2:54.902 ap-southeast-1:85.01 ap-southeast-7:80.759648
  cn-chengdu:53.2331 cn-guangzhou:53.2331 cn-heyuan:47.9098 cn-shenzhen:53.2331 cn-wulanchabu:47.9098
  eu-central-1:87.042175 us-east-1:71.26675
ecs.gn7i-c48g1.12xlarge a10:1 48 310Gi amd64
  ap-northeast-1:25.374 ap-northeast-2:16.4706 ap-southeast-1:25.503047 ap-southeast-7:24.227895
  cn-chengdu:17.944 cn-guangzhou:17.944 cn-heyuan:17.944 cn-shenzhen:17.944 cn-wulanchabu:16.149
  eu-central-1:26.112652 us-east-1:21.380025
ecs.gn7i-c56g1.14xlarge a10:1 56 346Gi amd64
  ap-northeast-1:30.449 ap-northeast-2:19.7647 ap-southeast-1:30.603657 ap-southeast-7:29.073474
  cn-chengdu:21.533 cn-guangzhou:21.533 cn-heyuan:21.533 cn-shenzhen:21.533 cn-wulanchabu:19.379
  eu-central-1:31.335183 us-east-1:25.65603
)";

constexpr auto kTables = std::to_array<CatalogTable>({
    {.provider = ProviderKind::Aws, .date = "2026-07-20", .currency = "USD", .text = kAws},
    {.provider = ProviderKind::Gcp, .date = "2026-07-30", .currency = "USD", .text = kGcp},
    {.provider = ProviderKind::Alibaba, .date = "2024-10-31", .currency = "CNY", .text = kAlibaba},
});

}  // namespace

std::span<const CatalogTable> catalog_tables() {
  return kTables;
}

}  // namespace weir
